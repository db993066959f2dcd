"""One offline HTML page about a folder of runs."""

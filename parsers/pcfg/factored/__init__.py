"""PCFGs whose binary rules are factored, so that they can have thousands of symbols."""

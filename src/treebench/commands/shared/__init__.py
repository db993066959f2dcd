"""What several commands share: their options, inputs and summaries."""

max_length: 40
punctuation: true

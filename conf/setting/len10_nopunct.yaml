max_length: 10
punctuation: false

# len40_nopunct under kim2019, and len10_nopunct under the other protocols.
max_length: ${default_max_length:${protocol}}
punctuation: false

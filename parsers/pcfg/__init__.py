"""Neural and Compound PCFG (Kim, Dyer and Rush, ACL 2019)."""

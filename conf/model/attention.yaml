# Each attention head of a frozen transformer gives a tree, and they vote (after Kim, Li and Lee 2021).
name: attention
_target_: treebench.parsers.attention.Attention
transformer: FacebookAI/xlm-roberta-base  # any Hugging Face encoder: its name on the hub, or a folder

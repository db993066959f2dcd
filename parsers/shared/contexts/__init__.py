"""What CCM and feature CCM share: each span's yield and context, and scoring by them."""

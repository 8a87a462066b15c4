"""From a network and what its run knows to an answer about a new recording. Nothing here imports torch."""

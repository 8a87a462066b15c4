"""From a finished run to an answer about a new recording, and to a file that runs without bdx."""

"""Beyond one sender and one receiver: rate regions of two senders, and secrecy capacity."""

"""What every training loop stands on, the same on a CPU and a GPU."""

"""What happens to a text at prediction time. On a CPU none of it needs torch once it is exported."""

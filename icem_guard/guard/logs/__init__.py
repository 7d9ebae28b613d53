"""The audit log, replaying it, and checking and measuring a file of conversations."""

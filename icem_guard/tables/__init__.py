"""Reading and writing users' tables. A format's library is imported only when a file needs it."""

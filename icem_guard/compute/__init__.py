"""What work runs on: devices, graphs, downloads, caches, files and progress. It knows no task or rule."""

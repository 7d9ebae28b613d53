"""What one visitor has typed, uploaded and started. Nothing here knows about Gradio."""

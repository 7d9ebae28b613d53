"""Each tab: its Gradio components, what their events do, and how they are drawn from the state."""

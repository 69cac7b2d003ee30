"""The Gradio app: `roomread app`, and the Space."""

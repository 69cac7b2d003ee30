"""The transformers back end: any video, image or text model with a chat template."""

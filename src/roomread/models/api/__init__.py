"""Models behind a service: OpenAI-style servers and Gemini."""

"""Settings, presets and their layering."""

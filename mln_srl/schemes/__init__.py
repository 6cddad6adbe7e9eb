"""Role schemes: AnCora and FrameNet."""

"""The FrameNet role scheme."""

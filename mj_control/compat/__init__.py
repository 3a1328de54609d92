"""What keeps code that was written for other names running. `import mj_control` loads this, so it imports nothing."""

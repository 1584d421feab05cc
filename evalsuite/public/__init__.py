"""The functions that `import evalsuite` offers."""

"""The public functions. Each imports what it needs when called, so that `import walker` is quick."""

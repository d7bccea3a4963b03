"""The same stages as WebAssembly, for the playground."""

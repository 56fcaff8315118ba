"""Every command as a function. Each imports what it needs when called, so that `import bench` is instant."""

"""What every other package uses: errors, results, seeds, progress bars and threads."""

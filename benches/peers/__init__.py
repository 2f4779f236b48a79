"""Other libraries, each set up to do the same work as pyneuro as fast as it can."""

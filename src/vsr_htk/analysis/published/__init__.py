"""The confusion matrices of the two papers, with their citations."""

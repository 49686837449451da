"""HTK's file formats and HResults-compatible scoring."""

"""A report: its folder on disk (`store`), what it says now (`report`), and the files made from that (`export`)."""

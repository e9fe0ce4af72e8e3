"""Every widget. They show the workstation's state and forward the reader's intent."""

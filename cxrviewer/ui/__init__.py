"""Every widget. They show the models' state and forward the reader's intent."""

WHERE = "py"

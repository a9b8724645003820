PLACE = "early"

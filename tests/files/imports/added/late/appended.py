PLACE = "late"

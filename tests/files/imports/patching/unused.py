BROKEN = 1 // 0

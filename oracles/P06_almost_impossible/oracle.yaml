format: 1
unscorable: >-
  it is said to show its verdict only in an X11 window, and to draw a new random target at each start

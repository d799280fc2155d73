# A resource grid with pilots, over a 3GPP tapped delay line. Pilots and prefix are charged.
_target_: semcomm.Ofdm

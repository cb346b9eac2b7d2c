package main

const (
	messageSize = 1024
	laps        = 10
)

func newMessage(fill byte) *[messageSize]byte {
	message := new([messageSize]byte)
	message[0] = fill
	for filled := 1; filled < messageSize; filled *= 2 {
		copy(message[filled:], message[:filled])
	}
	return message
}

func ring(scale float64) (checksum uint64) {
	messages := make([]*[messageSize]byte, scaled(200000, scale))
	for lap := 0; lap < laps; lap++ {
		for i, oldest := range messages {
			if oldest != nil {
				checksum = fold(checksum, uint64(oldest[i%messageSize]))
			}
			messages[i] = newMessage(byte((lap + i) % 251))
			tick()
		}
	}
	return checksum
}

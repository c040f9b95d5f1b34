package laz

import "bytes"

// Fields is a set of the attributes that have layers of their own.
type Fields uint16

// The attributes. XY, which includes the returns and the channel, is always decoded.
const (
	XY Fields = 1 << iota
	Z
	Class
	Flags
	Intensity
	ScanAngle
	UserData
	Source
	GPSTime
	RGB
	NIR
	Wave
	Extra
)

// layer codes one attribute of formats 6 to 10, other than those of the first layer.
type layer struct {
	attribute    Fields
	offset, size int
	newField     func(seed []byte) field
	// version3 marks the layers after the first 30 bytes in item version 3, which every common writer uses.
	// They get a point's channel only when it has just changed, and channel 0 otherwise; and on returning to a
	// channel they predict from, and update, the last value of the channel they left.
	version3 bool

	coder    *coder
	current  uint8
	channels [4]struct {
		field
		last, kept []byte
	}
}

func fresh[T any, P interface {
	*T
	field
}]([]byte) field {
	return P(new(T))
}

// layers lists the layers after the first, in the order in which a chunk stores them.
func (s *Spec) layers() []layer {
	layers := make([]layer, 0, 11+s.length-point14Size)
	version3 := false
	add := func(attribute Fields, offset, size int, newField func([]byte) field) {
		layers = append(layers, layer{attribute: attribute, offset: offset, size: size, newField: newField, version3: version3})
	}
	add(Z, atZ, 4, newHeight14)
	add(Class, atClass, 1, fresh[class14])
	add(Flags, atFlags, 1, fresh[flags14])
	add(Intensity, atIntensity, 2, newIntensity14)
	add(ScanAngle, atAngle, 2, func([]byte) field { return &word14{change: newAngle14} })
	add(UserData, atUserData, 1, fresh[userData14])
	add(Source, atSource, 2, func([]byte) field { return &word14{change: newSource14} })
	add(GPSTime, atTime, 8, func(seed []byte) field { return newGPSTime(seed, 0) })
	offset := point14Size
	for _, it := range s.items[1:] {
		version3 = it.version == 3
		switch it.kind {
		case rgb14Item:
			add(RGB, offset, 6, fresh[rgb])
		case rgbNIRItem:
			add(RGB, offset, 6, fresh[rgb])
			add(NIR, offset+6, 2, fresh[infrared])
		case wave14Item:
			add(Wave, offset, int(it.size), fresh[wavePacket])
		case byte14Item:
			for i := range int(it.size) {
				add(Extra, offset+i, 1, newExtraBytes)
			}
		}
		offset += int(it.size)
	}
	return layers
}

func (l *layer) start(c *coder, first []byte) {
	l.coder, l.current = c, channelOf(first)
	l.open(l.current, first[l.offset:][:l.size])
}

func (l *layer) open(channel uint8, seed []byte) {
	ch := &l.channels[channel]
	ch.field, ch.last, ch.kept = l.newField(seed), seed, make([]byte, l.size)
}

func (l *layer) codeRun(run []byte, length int, steps []step) {
	for i := 0; i < len(steps); {
		ch := &l.channels[l.current&3]
		if channel := l.channelAt(&steps[i]); channel != l.current {
			l.switchChannel(channel, run[i*length+l.offset:][:l.size], &steps[i])
			i++
			continue
		}
		// The channel holds until the first layer announces another.
		field, c, last, size := ch.field, l.coder, ch.last, l.size
		for at := i*length + l.offset; ; at += length {
			point := run[at : at+size : at+size]
			field.code(c, last, point, &steps[i])
			last = point
			if i++; i == len(steps) || (steps[i-1].changes|steps[i].changes)&newChannel14 != 0 {
				break
			}
		}
		ch.last = last
	}
	for i := range l.channels {
		if ch := &l.channels[i]; ch.field != nil {
			copy(ch.kept, ch.last)
			ch.last = ch.kept
		}
	}
}

func (l *layer) channelAt(s *step) uint8 {
	if l.version3 && s.changes&newChannel14 == 0 {
		return 0
	}
	return s.channel & 3
}

// switchChannel codes a point of another channel than the last.
func (l *layer) switchChannel(channel uint8, point []byte, s *step) {
	left, ch := &l.channels[l.current], &l.channels[channel]
	l.current = channel
	holder := ch
	if ch.field == nil {
		l.open(channel, left.last)
	} else if l.version3 {
		holder = left
	}
	ch.code(l.coder, holder.last, point, s)
	holder.last = point
}

// constant reports whether the attribute never changes in the records, so that its layer can be left empty.
func (l *layer) constant(records []byte, length int) bool {
	if l.size == 1 {
		mask := byte(0xff)
		if l.attribute == Flags {
			mask &^= channelMask
		}
		for at := l.offset; at < len(records); at += length {
			if (records[at]^records[l.offset])&mask != 0 {
				return false
			}
		}
		return true
	}
	for at := l.offset; at < len(records); at += length {
		if !bytes.Equal(records[at:at+l.size], records[l.offset:][:l.size]) {
			return false
		}
	}
	return true
}

package laz

// Point formats 6 to 10 put each attribute in a stream of its own, a layer, with separate models for each of the
// four scanner channels. The first layer holds the channel, the returns, X and Y, and steers all the others.

// Byte positions in the point.
const (
	atZ         = 8
	atIntensity = 12
	atReturns   = 14
	atFlags     = 15
	atClass     = 16
	atUserData  = 17
	atAngle     = 18
	atSource    = 20
	atTime      = 22
	point14Size = 30

	channelShift = 4
	channelMask  = 3 << channelShift
)

// What the first layer says has changed. The two low bits tell how the return number has.
const (
	nextReturn     = 1
	previousReturn = 2
	otherReturn    = 3
	newCount14     = 1 << 2
	newAngle14     = 1 << 3
	newTime14      = 1 << 4
	newSource14    = 1 << 5
	newChannel14   = 1 << 6
)

// step is what the first layer tells the others about one point.
type step struct {
	channel, changes, returns, zContext uint8
}

// place is 2 for a first return, 1 for a last, 3 for both and 0 for neither.
func (s *step) place() uint32 {
	number, count := s.returns&15, s.returns>>4
	return flag(number == 1)<<1 | flag(number >= count)
}

func (s *step) newTime() uint32 { return flag(s.changes&newTime14 != 0) }

func channelOf(point []byte) uint8 { return point[atFlags] & channelMask >> channelShift }

// returnGroups14 is indexed by the number of returns and the return number.
var returnGroups14 = [16][16]uint8{
	{0, 1, 2, 3, 4, 5, 3, 4, 4, 5, 5, 5, 5, 5, 5, 5},
	{1, 0, 1, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3},
	{2, 1, 2, 4, 4, 4, 4, 4, 4, 4, 4, 3, 3, 3, 3, 3},
	{3, 3, 4, 5, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4},
	{4, 3, 4, 4, 5, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4},
	{5, 3, 4, 4, 4, 5, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4},
	{3, 3, 4, 4, 4, 4, 5, 4, 4, 4, 4, 4, 4, 4, 4, 4},
	{4, 3, 4, 4, 4, 4, 4, 5, 4, 4, 4, 4, 4, 4, 4, 4},
	{4, 3, 4, 4, 4, 4, 4, 4, 5, 4, 4, 4, 4, 4, 4, 4},
	{5, 3, 4, 4, 4, 4, 4, 4, 4, 5, 4, 4, 4, 4, 4, 4},
	{5, 3, 4, 4, 4, 4, 4, 4, 4, 4, 5, 4, 4, 4, 4, 4},
	{5, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4, 5, 5, 4, 4, 4},
	{5, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4, 5, 5, 5, 4, 4},
	{5, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4, 4, 5, 5, 5, 4},
	{5, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 5, 5, 5},
	{5, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 5, 5},
}

// lead is the first layer.
type lead struct {
	current  uint8
	channels [4]*leadChannel
}

type leadChannel struct {
	last            *[point14Size]byte // in the run being coded, or kept
	kept            [point14Size]byte
	lastNewTime     uint32
	changes         [8]*model
	channel, skip   *model
	counts, numbers [16]*model
	position
}

func newLead(first []byte) *lead {
	l := &lead{current: channelOf(first)}
	l.channels[l.current] = &leadChannel{last: (*[point14Size]byte)(first)}
	return l
}

func (l *lead) codeRun(c *coder, run []byte, length int, steps []step) {
	for i := range steps {
		l.code(c, (*[point14Size]byte)(run[i*length:]), &steps[i])
	}
	for _, ch := range l.channels {
		if ch != nil {
			ch.kept = *ch.last
			ch.last = &ch.kept
		}
	}
}

func (l *lead) code(c *coder, point *[point14Size]byte, s *step) {
	ch := l.channels[l.current&3]
	var changes uint32
	if c.encoding {
		changes = l.changes(point)
	}
	number, count := ch.last[atReturns]&15, ch.last[atReturns]>>4
	changes = c.symbol(&ch.changes[(flag(number == 1)|flag(number >= count)<<1|ch.lastNewTime<<2)&7], 128, changes)
	if changes&newChannel14 != 0 {
		l.current = (l.current + 1 + uint8(c.symbol(&ch.channel, 3, uint32(channelOf(point[:])-l.current-1)&3))) & 3
		if l.channels[l.current] == nil {
			l.channels[l.current] = &leadChannel{last: ch.last}
		}
		ch = l.channels[l.current]
		number, count = ch.last[atReturns]&15, ch.last[atReturns]>>4
	}
	s.channel, s.changes = l.current, uint8(changes)

	if changes&newCount14 != 0 {
		count = uint8(c.symbol(&ch.counts[count], 16, uint32(point[atReturns]>>4))) & 15
	}
	switch how := uint8(changes & 3); {
	case how != otherReturn:
		number += how&nextReturn - how/previousReturn
	case changes&newTime14 != 0:
		number = uint8(c.symbol(&ch.numbers[number], 16, uint32(point[atReturns]&15)))
	default:
		number += 2 + uint8(c.symbol(&ch.skip, 13, uint32(point[atReturns]-number-2)&15))
	}
	number &= 15
	s.returns = number | count<<4
	point[atReturns] = s.returns
	point[atFlags] = point[atFlags]&^channelMask | s.channel<<channelShift

	group := uint32(returnGroups14[count][number])<<1 | s.newTime()
	s.zContext = uint8(ch.code(c, ch.last[:], point[:], group, flag(count == 1)))
	ch.last, ch.lastNewTime = point, s.newTime()
}

// changes compares a point with the last of its channel, or with the very last if its channel is new.
func (l *lead) changes(point *[point14Size]byte) uint32 {
	channel := channelOf(point[:])
	ch := l.channels[channel&3]
	if ch == nil {
		ch = l.channels[l.current&3]
	}
	last := ch.last
	const howByDifference = 0b10_11_11_11_11_11_11_11_11_11_11_11_11_11_01_00
	return howByDifference>>(2*((point[atReturns]-last[atReturns])&15))&uint32(3) |
		flag(point[atReturns]>>4 != last[atReturns]>>4)*newCount14 |
		flag(le.Uint16(point[atAngle:]) != le.Uint16(last[atAngle:]))*newAngle14 |
		flag(le.Uint64(point[atTime:]) != le.Uint64(last[atTime:]))*newTime14 |
		flag(le.Uint16(point[atSource:]) != le.Uint16(last[atSource:]))*newSource14 |
		flag(channel != l.current)*newChannel14
}

type height14 struct {
	integer
	byLevel [8]int32
}

func newHeight14(seed []byte) field {
	h := &height14{}
	for i := range h.byLevel {
		h.byLevel[i] = int32At(seed, 0)
	}
	return h
}

func (h *height14) code(c *coder, _, point []byte, s *step) {
	z := &h.byLevel[returnLevel(s.returns&15, s.returns>>4)&7]
	*z = h.code32(c, uint32(s.zContext), *z, int32At(point, 0))
	putInt32(point, 0, *z)
}

type intensity14 struct {
	integer
	byPlace [8]uint16
}

func newIntensity14(seed []byte) field {
	n := &intensity14{}
	for i := range n.byPlace {
		n.byPlace[i] = le.Uint16(seed)
	}
	return n
}

func (n *intensity14) code(c *coder, _, point []byte, s *step) {
	v := &n.byPlace[(s.place()<<1|s.newTime())&7]
	*v = n.code16(c, s.place(), *v, le.Uint16(point))
	le.PutUint16(point, *v)
}

type class14 [64]*model

func (m *class14) code(c *coder, last, point []byte, s *step) {
	point[0] = c.byte(&m[uint32(last[0]&31)<<1|flag(s.place() == 3)], point[0])
}

// flags14 codes the byte of flags without the channel in its middle.
type flags14 [64]*model

func (m *flags14) code(c *coder, last, point []byte, _ *step) {
	pack := func(b uint8) uint32 { return uint32(b>>6<<4 | b&15) }
	flags := uint8(c.symbol(&m[pack(last[0])], 64, pack(point[0])))
	point[0] = flags>>4<<6 | point[0]&channelMask | flags&15
}

type userData14 [64]*model

func (m *userData14) code(c *coder, last, point []byte, _ *step) {
	point[0] = c.byte(&m[last[0]/4], point[0])
}

// word14 is the scan angle or the source, which are coded only when the first layer announces a change.
type word14 struct {
	integer
	change uint8
}

func (w *word14) code(c *coder, last, point []byte, s *step) {
	v := le.Uint16(last)
	if s.changes&w.change != 0 {
		v = w.code16(c, s.newTime()&flag(w.change == newAngle14), v, le.Uint16(point))
	}
	le.PutUint16(point, v)
}

package synth

// thing is anything that stands on the ground.
type thing struct {
	shape
	code       uint8
	brightness float64
	// gap is how far a pulse travels through its leaves between echoes, on average. It is 0 for what is solid.
	gap float64
}

// standing returns the ground's height at a frame's origin, and whether that is dry land.
func (d *district) standing(at frame) (ground float64, dry bool) {
	ground, cover := d.surface(at.x, at.y)
	return ground, cover != water && cover != bridge
}

// tree plants a crown of a few overlapping clumps. A low one is a bush.
func (d *district) tree(at frame, height float64) {
	ground, dry := d.standing(at)
	if !dry {
		return
	}
	radius := min(0.6+height*d.between(0.17, 0.3), at.x, at.y, districtSize-at.x, districtSize-at.y)
	halfHeight := height * d.between(0.3, 0.4)
	if height < 4 {
		halfHeight = height / 2
	}
	leaves := thing{code: CodeOther, brightness: d.between(60, 130), gap: d.between(0.5, 1) * (0.4 + height/4)}
	leaves.shape = ellipsoid{Vec{at.x, at.y, ground + height - halfHeight}, 0.8 * radius, halfHeight}
	d.things = append(d.things, leaves)
	for range min(5, int(height/3)) {
		centre := at.toOuter(Vec{d.between(-0.5, 0.5) * radius, d.between(-0.5, 0.5) * radius, ground + height - halfHeight*d.between(0.6, 1.4)})
		leaves.shape = ellipsoid{centre, radius / 2, halfHeight / 2}
		d.things = append(d.things, leaves)
	}
	if height > 5 {
		d.object(at, 0.35, 0.35, 0, height/2)
	}
}

// hedge plants along the frame's x axis, in short lengths that follow the ground.
func (d *district) hedge(at frame, length float64) {
	height, width := d.between(1, 2.2), d.between(0.5, 1.2)
	parts := 1 + int(length/5)
	for i := range parts {
		part := at.at(length*((float64(i)+0.5)/float64(parts)-0.5), 0)
		if d.object(part, length/float64(parts), width, 0, height*d.between(0.9, 1.1)) {
			d.things[len(d.things)-1].gap = 0.25
		}
	}
}

func (d *district) car(at frame) {
	length, height := d.between(3.8, 4.8), d.between(1.4, 1.7)
	d.object(at, length, 1.75, 0.25, 0.9)
	d.object(at.at(-0.3, 0), 0.55*length, 1.5, 0.9, height)
}

// object places a solid box between two heights over the ground, if the ground there is dry.
func (d *district) object(at frame, length, width, bottom, top float64) (placed bool) {
	ground, dry := d.standing(at)
	if dry {
		body := block{frame: at, length: length, width: width, base: ground + bottom, eaves: ground + top}
		d.things = append(d.things, thing{shape: newPolyhedron(body.facets()), code: CodeOther, brightness: d.between(20, 140)})
	}
	return dry
}

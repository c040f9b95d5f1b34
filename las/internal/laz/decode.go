package laz

import (
	"io"
	"slices"
)

// Decoder decodes one chunk.
type Decoder struct {
	spec  *Spec
	src   io.ReaderAt
	chunk Chunk
	only  Fields
	left  int64

	first []byte
	codec chunkCodec
	work  *workspace
}

// NewDecoder prepares to decode a chunk of src. If only is not zero, other layers are skipped, and their
// attributes repeat those of the first point.
func (s *Spec) NewDecoder(src io.ReaderAt, chunk Chunk, only Fields) *Decoder {
	return &Decoder{spec: s, src: src, chunk: chunk, only: only, left: chunk.Points}
}

// Decode fills records with the chunk's next points. After an error the decoder is of no more use.
func (d *Decoder) Decode(records []byte) error {
	length := d.spec.length
	d.left -= int64(len(records) / length)
	if d.codec == nil {
		if err := d.start(); err != nil {
			return err
		}
		records = records[copy(records, d.first):]
	}
	for run := range slices.Chunk(records, runPoints*length) {
		// An empty layer means that the attribute is the first point's throughout.
		for n := copy(run, d.first); n < len(run); n *= 2 {
			copy(run[n:], run[:n])
		}
		if err := d.codec.codeRun(run); err != nil {
			return err
		}
	}
	if d.left > 0 {
		return nil
	}
	return d.finish()
}

func (d *Decoder) read(size int) ([]byte, error) {
	if int64(size) > d.chunk.Size {
		return nil, Damage("ends early")
	}
	return readAt(d.src, d.chunk.Offset, size)
}

func readAt(src io.ReaderAt, offset int64, size int) ([]byte, error) {
	data := make([]byte, size)
	if n, err := src.ReadAt(data, offset); n < size {
		return nil, err
	}
	return data, nil
}

func (d *Decoder) start() (err error) {
	if d.first, err = d.read(d.spec.length); err != nil {
		return err
	}
	d.work = newWorkspace()
	if d.spec.compressor != layered {
		c, skip := d.work.newCoder(), int64(d.spec.length)
		d.codec = d.spec.newPointwiseCodec(c, d.first)
		return c.startDecoding(d.src, d.chunk.Offset+skip, d.chunk.Size-skip)
	}
	codec := d.spec.newLayeredCodec(d.work, d.first)
	d.codec = codec
	head, err := d.read(codec.headSize())
	if err != nil {
		return err
	}
	offsets, err := codec.parseHead(head, d.chunk)
	if err != nil || d.chunk.Points == 1 {
		return err
	}
	open := func(c *coder, i int) error {
		return c.startDecoding(d.src, d.chunk.Offset+offsets[i], offsets[i+1]-offsets[i])
	}
	codec.leadCoder = d.work.newCoder()
	err = open(codec.leadCoder, 0)
	for i := range codec.layers {
		if l := &codec.layers[i]; err == nil && offsets[i+2] > offsets[i+1] && (d.only == 0 || d.only&l.attribute != 0) {
			l.start(d.work.newCoder(), d.first)
			err = open(l.coder, i+1)
		}
	}
	return err
}

func (d *Decoder) finish() error {
	defer d.work.release()
	for _, c := range d.work.coders[:d.work.usedCoders] {
		check := c.finishDecoding
		if d.spec.compressor == unchunked {
			check = c.check // nothing says where the stream should end
		}
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

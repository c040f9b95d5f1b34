package las

import (
	"bytes"
	"fmt"
	"math"
)

// VLR is a variable-length record: metadata such as the coordinate system.
type VLR struct {
	UserID      string
	RecordID    uint16
	Description string
	Extended    bool   // stored after the points, as an EVLR
	Data        []byte // nil for an extended record too large to load, such as waveforms; a rewrite still copies it

	head []byte // as found, with whatever follows the NUL in its strings
	body span
}

// span is a range of bytes in the input file.
type span struct{ offset, size int64 }

func (s span) end() int64 { return s.offset + s.size }

type recordKey struct {
	userID   string
	recordID uint16
}

var (
	laszipRecord        = recordKey{"laszip encoded", 22204}
	lasindexRecord      = recordKey{"LAStools", 30}
	copcInfoRecord      = recordKey{"copc", 1}
	copcHierarchyRecord = recordKey{"copc", 1000}
	extraBytesRecord    = recordKey{"LASF_Spec", 4}
	wktRecord           = recordKey{"LASF_Projection", 2112}
	liblasWKTRecord     = recordKey{"liblas", 2112}
	geoKeysRecord       = recordKey{"LASF_Projection", 34735}
	geoDoublesRecord    = recordKey{"LASF_Projection", 34736}
	geoTextRecord       = recordKey{"LASF_Projection", 34737}
)

func (k recordKey) with(description string, data []byte) VLR {
	return VLR{UserID: k.userID, RecordID: k.recordID, Description: description, Data: data}
}

func (v VLR) key() recordKey { return recordKey{v.UserID, v.RecordID} }

// find returns the data of the last record with the key, since a later record supersedes an earlier one.
func (h *Header) find(key recordKey) (data []byte) {
	for _, v := range h.VLRs {
		if v.key() == key {
			data = v.Data
		}
	}
	return data
}

const (
	vlrHeadSize     = 54
	evlrHeadSize    = 60
	userIDSize      = 16
	descriptionSize = 32
)

func headSize(extended bool) int {
	if extended {
		return evlrHeadSize
	}
	return vlrHeadSize
}

// parseVLRHead describes the record whose head lies at offset in the file.
func parseVLRHead(head []byte, offset int64) VLR {
	v := VLR{
		UserID:      cString(head[2:][:userIDSize]),
		RecordID:    le.Uint16(head[18:]),
		Description: cString(head[len(head)-descriptionSize:]),
		Extended:    len(head) == evlrHeadSize,
		head:        head,
		body:        span{offset + int64(len(head)), int64(le.Uint16(head[20:]))},
	}
	if v.Extended {
		v.body.size = int64(min(le.Uint64(head[20:]), math.MaxInt64))
	}
	return v
}

// encodeHead returns the head for a body of the given size.
func (v VLR) encodeHead(size int64) ([]byte, error) {
	if len(v.UserID) > userIDSize || len(v.Description) > descriptionSize || !v.Extended && size > math.MaxUint16 {
		return nil, fmt.Errorf("record %q %d has too long a name, description or body", v.UserID, v.RecordID)
	}
	head := make([]byte, headSize(v.Extended))
	if len(v.head) == len(head) {
		copy(head, v.head)
	}
	setCString(head[2:][:userIDSize], v.UserID)
	le.PutUint16(head[18:], v.RecordID)
	setCString(head[len(head)-descriptionSize:], v.Description)
	if v.Extended {
		le.PutUint64(head[20:], uint64(size))
	} else {
		le.PutUint16(head[20:], uint16(size))
	}
	return head, nil
}

func cString(field []byte) string {
	text, _, _ := bytes.Cut(field, []byte{0})
	return string(text)
}

// setCString leaves a field alone that already reads as text.
func setCString(field []byte, text string) {
	if cString(field) != text {
		clear(field)
		copy(field, text)
	}
}

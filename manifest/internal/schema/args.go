package schema

import (
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// CheckArgs returns the faults of a call's arguments, in memory of the order of their size.
func (s *Schema) CheckArgs(text []byte) []jsondoc.Fault { return s.checkArgs(text, headBytes) }

func (s *Schema) checkArgs(text []byte, head int) []jsondoc.Fault {
	if !jsonscan.Valid(text) {
		return []jsondoc.Fault{{Message: "the arguments are not valid JSON"}}
	}
	if len(text) <= head {
		value, _ := jsondoc.Decode(text) // it is valid
		return s.faults(value, nil)
	}
	r := &sampler{text: text, at: jsonscan.SkipSpace(text, 0), schema: s, head: head, views: views{}}
	defer r.close()
	value, err := r.sample()
	if err != nil {
		return []jsondoc.Fault{{Message: reword(err)}}
	}
	return s.faults(value, r.omissions)
}

func (s *Schema) faults(value any, omissions omissions) (faults []jsondoc.Fault) {
	for _, mismatch := range s.check(value, nil, omissions) {
		faults = append(faults, omissions.fault(value, mismatch))
	}
	return faults
}

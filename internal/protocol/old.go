package protocol

// Event is replaced by c.Info.Event.
func (c Call) Event() string { return c.Info.Event }

package server

func (s *server) runRoutes() []route { return nil }

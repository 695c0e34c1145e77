package server

func (s *server) mcpRoutes() []route { return nil }

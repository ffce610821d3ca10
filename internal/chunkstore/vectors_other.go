//go:build !amd64 || purego

package chunkstore

func splitVectors(_, _ []byte) int { return 0 }

func joinVectors(_, _ []byte) int { return 0 }

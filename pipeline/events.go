package pipeline

var eventFormats []textFormat
